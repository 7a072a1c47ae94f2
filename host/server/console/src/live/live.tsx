// Watching a run, and working its browser when it asks.
import { listed } from "../format";
import { Button, Check, type Entries, Field, Form } from "../parts/controls";
import { Card, Problem } from "../parts/layout";
import { type Frame, type Send, useLive } from "./connection";
import { Picture } from "./picture";

const PAGE_PIXELS = 500;

type Props = { frame: Frame; send: Send };

function Request({ frame: { request }, send }: Props) {
  const lesson = "Do the job on the page below. Text that is selected when you finish is the answer.";
  return (
    <div class="note">
      <p role="alert">{request?.rows ? lesson : `The run wants to ${request?.why}.`}</p>
      {request?.rows?.map((row, at) => (
        <p key={at}>
          <strong>{listed(Object.fromEntries(row))}</strong>
        </p>
      ))}
      <div class="row">
        <Button label="I have finished" look="main" act={() => send({ type: "finish", done: true })} />
        <Button label="Give up" act={() => send({ type: "finish", done: false })} />
      </div>
    </div>
  );
}

function Toolbar({ frame: { tabs }, send }: Props) {
  const scroll = (dy: number) => () => send({ type: "wheel", x: 400, y: 400, dx: 0, dy });
  const others = tabs.filter((tab) => !tab.is_current);
  return (
    <div class="row">
      <Button label="Back" act={() => send({ type: "back" })} />
      <Button label="Scroll up" act={scroll(-PAGE_PIXELS)} />
      <Button label="Scroll down" act={scroll(PAGE_PIXELS)} />
      {others.map(({ id, url }) => (
        <Button key={id} label={`Tab ${id}`} of={url} act={() => send({ type: "tab", id })} />
      ))}
    </div>
  );
}

/** What a browser would draw over the page. */
function Popup({ frame: { dialog, alert, options, files }, send }: Props) {
  const answer = async ({ text, button }: Entries) =>
    send({ type: "dialog", accept: button === "OK", text: text("text") });
  const upload = async ({ text }: Entries) =>
    send({ type: "upload", files: (files ?? []).filter((name) => text(name)) });
  if (!dialog && alert === null && options.length === 0 && !files) return null;
  return (
    <div class="card popup">
      {alert !== null && <p role="alert">The page says: {alert}</p>}
      {dialog && (
        <Form label="OK" also={["Cancel"]} act={answer}>
          <p role="alert">The page asks: {dialog.message}</p>
          {dialog.kind === "prompt" && <Field label="Answer" name="text" />}
        </Form>
      )}
      {options.map((label, option) => (
        <Button key={option} label={label || "(blank)"} act={() => send({ type: "choose", option })} />
      ))}
      {files && (
        <Form label="Upload" act={upload}>
          <p role="alert">The page asks for a file. {files.length === 0 && "This run was given none."}</p>
          {files.map((name) => (
            <Check key={name} label={name} name={name} />
          ))}
        </Form>
      )}
    </div>
  );
}

export function Live({ id }: { id: string }) {
  const { frame, isCutOff, send } = useLive(id);
  const isLent = Boolean(frame?.request) && !isCutOff;
  return (
    <Card title="Its browser">
      <Problem error={isCutOff && "The live view is cut off, and tries again."} />
      {frame && isLent && <Request frame={frame} send={send} />}
      {frame && isLent && <Toolbar frame={frame} send={send} />}
      <p class="soft address">{frame?.tabs.find((tab) => tab.is_current)?.url ?? "It has no page yet."}</p>
      {frame?.picture && <Picture png={frame.picture} send={isLent ? send : undefined} />}
      {frame && isLent && <Popup frame={frame} send={send} />}
    </Card>
  );
}
