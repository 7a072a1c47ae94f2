"""Does what other systems would do with a server, by tools that know nothing of Bucle."""

import io
import json
import pathlib
import subprocess
import sys
import time


def verify(secret, request):
    from standardwebhooks import Webhook

    request = json.loads(request)
    print(json.dumps(Webhook(secret).verify(bytes.fromhex(request["body"]), request["headers"])))


def spans(request):
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    print(json.dumps(MessageToDict(ExportTraceServiceRequest.FromString(bytes.fromhex(json.loads(request)["body"])))))


def generate(url, folder):
    """The generator knows few media types, and is told what the others amount to."""
    binary = dict.fromkeys(["application/x-tar", "image/png"], "application/octet-stream")
    config = {"post_hooks": [], "content_type_overrides": {**binary, "application/x-ndjson": "text/plain"}}
    (folder / "config.json").write_text(json.dumps(config))
    flags = ["--url", f"{url}/openapi.json", "--config", "config.json", "--meta", "none"]
    command = [sys.executable, "-m", "openapi_python_client", "generate", *flags]
    printed = subprocess.check_output(command, cwd=folder, stderr=subprocess.STDOUT, text=True)
    # A plugin can be sent under two media types, and it takes the one that it knows.
    assert printed.count("WARNING") + printed.count("Unable") == 1 and "application/wasm" in printed, printed
    sys.path.insert(0, str(folder))


def client(url, token, site, plugin, folder):
    generate(url, pathlib.Path(folder))
    from bucle_client import AuthenticatedClient, models
    from bucle_client.api.default import (
        get_file,
        get_job,
        get_records,
        get_run,
        get_tenant,
        get_trace,
        list_rows,
        put_file,
        start_batch,
        start_run,
        upload_plugin,
    )
    from bucle_client.types import File

    api = AuthenticatedClient(url, token, httpx_args={"trust_env": False})
    policy = upload_plugin.sync(client=api, body=File(io.BytesIO(pathlib.Path(plugin).read_bytes())))
    assert policy.manifest.name == "probe-policy", policy

    settings = models.RunRequestSettings.from_dict({"item": "li", "fields": {"name": "b"}, "paging": "none"})
    limits = models.RunRequestLimits(max_steps=5, timeout="90s")
    request = models.RunRequest(goal="extract", url=site, settings=settings, limits=limits, policies=["read-only"])
    run = start_run.sync(client=api, body=request, idempotency_key="one")
    while not (state := get_run.sync(run.id, client=api)).code:
        time.sleep(0.05)
    assert (state.status, state.usage.model_calls) == ("done", 0), state
    assert get_job.sync(run.id, client=api).limits.max_steps == 5
    assert "Ceylon" in get_records.sync(run.id, client=api)
    assert b"journal.jsonl" in get_trace.sync(run.id, client=api).payload.read()
    assert get_run.sync("none", client=api).detail == "there is no such run"

    put_file.sync_detailed("rows.csv", client=api, body=File(io.BytesIO(b"page\n7\n")))
    assert get_file.sync("rows.csv", client=api).payload.read() == b"page\n7\n"
    request.url += "/?{{page}}"
    batch = start_batch.sync(client=api, body=models.BatchRequest(run=request, rows="rows.csv"))
    assert list_rows.sync(batch.id, client=api).runs[0].parameters["page"] == "7"
    assert get_tenant.sync(client=api).limits.timeout == "10m"
    print("all went well")


{"verify": verify, "spans": spans, "client": client}[sys.argv[1]](*sys.argv[2:])
