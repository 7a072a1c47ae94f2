import { Local, Server } from "bucle/client";

const { BUCLE_URL: server, BUCLE_TOKEN: token = "" } = process.env;
const bucle = server ? new Server(server, token) : new Local();
const rows = [
  { name: "Ada", city: "Oslo" },
  { name: "Bo", city: "Lima" },
];
const settings = { instruction: "Add {{name}} in {{city}}." };
for (const row of await bucle.batch(rows, { goal: "task", url: process.argv[2], settings, recipe: "add.json" })) {
  console.log(row.values.name, row.state, row.result?.writes ?? row.message);
}
