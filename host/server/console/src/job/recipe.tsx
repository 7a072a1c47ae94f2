// A job's recipe, in its goal's words.
import { useState } from "preact/hooks";
import { api, body, byName, bytesOf, type Schema } from "../api";
import { moment } from "../format";
import { useResource } from "../hooks";
import { Button, type Choice, type Entries, Field, Form } from "../parts/controls";
import { Card, Loaded } from "../parts/layout";
import { useItems } from "../resources";
import { columnOfChoice, type RecipeFile, stepsOf, withChoice, withoutStep } from "./recipe-edits";

type Props = { name: string; goal?: string };

function readFile(name: string, version?: number) {
  return body(api.GET("/v1/recipes/{name}", { params: { path: { name }, query: { version } }, parseAs: "text" }));
}

function readWords({ name, goal }: Props, version?: number) {
  return body(api.GET("/v1/recipes/{name}/words", { params: { path: { name }, query: { goal, version } } }));
}

/** The goal checks it before it is stored. */
function store({ name, goal }: Props, content: string) {
  return api.PUT("/v1/recipes/{name}", { params: { path: { name }, query: { goal } }, ...bytesOf(content) });
}

function Mapping({ recipe, onRecipe }: { recipe: RecipeFile; onRecipe: (changed: RecipeFile) => Promise<unknown> }) {
  const steps = stepsOf(recipe);
  const choices = steps.flatMap((step, at): Choice[] => {
    const column = columnOfChoice(step);
    return column ? [[String(at), `Step ${at + 1}, for the column ${column}`]] : [];
  });
  if (choices.length === 0) return null;
  const map = async ({ text }: Entries) => {
    await onRecipe(withChoice(recipe, steps[Number(text("step"))], text("cell").trim(), text("option").trim()));
    return "Mapped.";
  };
  return (
    <details>
      <summary>Map a choice</summary>
      <Form label="Map" act={map}>
        <Field label="Step" name="step" choices={choices} />
        <Field label="Where the sheet says" name="cell" required />
        <Field label="Choose the option" name="option" required />
      </Form>
    </details>
  );
}

function Current({ file, words, ...props }: Props & { file: string; words: string }) {
  const recipe: RecipeFile = JSON.parse(file);
  const steps = stepsOf(recipe);
  const replace = async (changed: RecipeFile) => {
    if ((await readFile(props.name)) !== file)
      throw new Error("a run has mended the recipe meanwhile; look at it again");
    await store(props, JSON.stringify(changed, null, 2));
  };
  const line = (text: string) => {
    const number = Number(/^ {2}(\d+)\. /.exec(text)?.[1]);
    const step = steps[number - 1];
    return (
      <div class="told">
        <p class="lines">{text}</p>
        {step && (
          <Button
            label="Remove"
            of={`step ${number}`}
            look="small"
            ask={`Remove step ${text.trim()}?`}
            act={() => replace(withoutStep(recipe, step))}
          />
        )}
      </div>
    );
  };
  return (
    <>
      {words.split("\n").map(line)}
      <Mapping recipe={recipe} onRecipe={replace} />
    </>
  );
}

function EarlierWords({ version, ...props }: Props & { version: number }) {
  const told = useResource(() => readWords(props, version), [], { isFinal: () => true });
  return <Loaded from={[told]}>{({ text }) => <p class="lines">{text}</p>}</Loaded>;
}

function Earlier({ item, ...props }: Props & { item: Schema<"StoredItem"> }) {
  const version = Number(item.name);
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="inner" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{`Version ${version}, of ${moment(item.stored_at)}`}</summary>
      {isOpen && <EarlierWords {...props} version={version} />}
      <Button
        label="Restore"
        of={`version ${version} of the recipe`}
        act={async () => store(props, await readFile(props.name, version))}
      />
    </details>
  );
}

function Learnt(props: Props) {
  const versions = useResource((signal) =>
    body(api.GET("/v1/recipes/{name}/versions", { ...byName(props.name), signal })),
  );
  const earlier = versions.data?.items ?? [];
  // Its goal has to run for the words, so they are read only when there is a new version.
  const current = useResource(() => Promise.all([readFile(props.name), readWords(props)]), [earlier[0]?.name], {
    isFinal: () => true,
    keepsStale: true,
  });
  return (
    <>
      <Loaded from={[current]}>{([file, { text }]) => <Current {...props} file={file} words={text} />}</Loaded>
      {earlier.length > 0 && (
        <details>
          <summary>Earlier versions of the recipe</summary>
          {earlier.map((item) => (
            <Earlier key={item.name} {...props} item={item} />
          ))}
        </details>
      )}
    </>
  );
}

export function Recipe(props: Props) {
  const unlearnt = (
    <p class="empty">It has none yet. You or the model do the first row, and the job learns from that.</p>
  );
  return (
    <Card title="Recipe">
      <Loaded from={[useItems("recipes")]}>
        {(all) => (all.some(({ name }) => name === props.name) ? <Learnt key={props.name} {...props} /> : unlearnt)}
      </Loaded>
    </Card>
  );
}
