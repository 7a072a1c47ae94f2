import os
import sys

from bucle_client import Local, Server

server = os.environ.get("BUCLE_URL")
bucle = Server(server, os.environ["BUCLE_TOKEN"]) if server else Local()
rows = [{"name": "Ada", "city": "Oslo"}, {"name": "Bo", "city": "Lima"}]
settings = {"instruction": "Add {{name}} in {{city}}."}
for row in bucle.batch(rows, goal="task", url=sys.argv[1], settings=settings, recipe="add.json"):
    print(row.values["name"], row.state, row.result.writes if row.result else row.message)
