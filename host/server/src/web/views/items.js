// Files, recipes and saved logins, which are all kept by name.
import { save, send } from "../api.js";
import { moment, size } from "../format.js";
import { useResource } from "../hooks.js";
import { Button, Card, Field, Form, Heading, Loaded, Table } from "../parts.js";
import { html } from "../vendor/preact.js";

/**
 * @param {{title: string, noun: "file" | "recipe" | "login", help: string}} props
 */
export function Items({ title, noun, help }) {
  const listed = useResource(`${noun}s`);
  const pathOf = (/** @type {string} */ name) => `${noun}s/${encodeURIComponent(name)}`;
  /** @type {Record<string, (item: any) => unknown>} */
  const columns = {
    Name: (item) => item.name,
    Size: (item) => size(item.bytes),
    Stored: (item) => moment(item.stored_at),
    Actions: ({ name }) => {
      const saveIt = () => save(pathOf(name), noun === "recipe" ? `${name}.json` : name);
      const remove = () => send("DELETE", pathOf(name)).then(listed.reload);
      return html`<div class="row">
        ${noun !== "login" && html`<${Button} label="Save" of=${name} act=${saveIt} />`}
        <${Button} label="Delete" of=${name} ask="Delete the ${noun} ${name}?" act=${remove} />
      </div>`;
    },
  };
  const store = async (/** @type {any} */ { file }) => {
    const name = noun === "file" ? file.name : file.name.replace(/\.(json|txt)$/i, "");
    const isTaken = listed.data?.items.some((/** @type {any} */ item) => item.name === name);
    if (isTaken && !confirm(`Replace the ${noun} ${name}?`)) return undefined;
    await send("PUT", pathOf(name), file);
    listed.reload();
    return `Stored ${name}.`;
  };
  const show = (/** @type {any} */ { items }) =>
    html`<${Table} rows=${items} columns=${columns} empty="You have no ${noun}s." />`;
  return html`<${Card} title=${title}>
    <${Loaded} from=${[listed]} show=${show} />
    <${Form} label="Store the ${noun}" act=${store}>
      <${Field} label="Add a ${noun}" name="file" type="file" required help=${help} />
    <//>
  <//>`;
}

export function Files() {
  return html`<${Heading} title="Files" />
    <${Items} title="Uploads and sheets" noun="file" help="A run can upload it to a site, or take its rows as a batch." />
    <${Items} title="Recipes" noun="recipe"
      help="A run that names a recipe stores it here. You can also add one that was learnt elsewhere." />`;
}
