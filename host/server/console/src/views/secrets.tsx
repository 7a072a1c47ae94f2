import { api, body, byName, type Schema } from "../api";
import { Button, Check, type Entries, Field, Form } from "../parts/controls";
import { Card, type Columns, Heading, Loaded, Problem, Table } from "../parts/layout";
import { useAccount, useSecrets } from "../resources";
import { go } from "../routes";
import { Items } from "./items";

type Kind = Schema<"SecretKind">;
type Secret = Schema<"Secrets">["secrets"][number];

const KINDS: Record<Kind, string> = {
  text: "Password or other text",
  totp: "Key for one-time codes (TOTP)",
  http_auth: "HTTP credentials, as user:password",
};

const COLUMNS: Columns<Secret> = {
  Name: (secret) => secret.name,
  Origin: (secret) => secret.origin,
  Kind: (secret) => KINDS[secret.kind] + (secret.any_field ? ", for any field" : ""),
  Actions: ({ name }) => (
    <Button
      label="Delete"
      of={name}
      ask={`Delete the secret ${name}?`}
      act={() => api.DELETE("/v1/secrets/{name}", byName(name))}
    />
  ),
};

export function NoKey() {
  const why = "The operator has given this server no key, so it keeps no secrets, logins or webhooks.";
  return <Problem error={useAccount().data?.has_secrets_key === false && why} />;
}

function SignIn() {
  const start = async ({ text }: Entries) => {
    const save_login = text("login").trim();
    const { items } = await body(api.GET("/v1/logins"));
    if (items.some(({ name }) => name === save_login) && !confirm(`Replace the login ${save_login}?`)) return;
    const allow = text("allow")
      .split(/[\s,]+/)
      .filter(Boolean);
    const request = { goal: "sign-in", url: text("url"), hand_over: true, save_login, allow };
    go("run", (await body(api.POST("/v1/runs", { body: request }))).id);
  };
  return (
    <Card title="Sign in to a site">
      <Form label="Open the site" act={start}>
        <p class="soft">You sign in in the server's browser, and its login is saved. Your password is not kept.</p>
        <div class="grid">
          <Field label="Address of the site" name="url" required input={{ type: "url" }} />
          <Field label="Save the login as" name="login" required />
          <Field label="Other origins that it signs in at" name="allow" placeholder="https://login.example.com" />
        </div>
      </Form>
    </Card>
  );
}

export function Secrets() {
  const secrets = useSecrets();
  const store = async ({ text }: Entries) => {
    const name = text("name");
    if (secrets.data?.some((secret) => secret.name === name) && !confirm(`Replace the secret ${name}?`)) return;
    const secret = { origin: text("origin"), kind: text("kind") as Kind, value: text("value") };
    await api.PUT("/v1/secrets/{name}", { ...byName(name), body: { ...secret, any_field: text("any_field") !== "" } });
    return `Stored ${name}.`;
  };
  return (
    <>
      <Heading title="Secrets" />
      <NoKey />
      <Card title="Passwords and keys">
        <Loaded from={[secrets]}>
          {(rows) => <Table rows={rows} columns={COLUMNS} keyOf={({ name }) => name} empty="You have no secrets." />}
        </Loaded>
        <Form label="Store the secret" act={store}>
          <div class="grid">
            <Field
              label="Name"
              name="name"
              required
              input={{ pattern: "\\w{1,64}" }}
              help="Letters, digits and underscores."
            />
            <Field
              label="Origin"
              name="origin"
              required
              placeholder="https://example.com"
              help="No other site gets it."
            />
            <Field label="Kind" name="kind" choices={Object.entries(KINDS)} />
            <Field
              label="Value"
              name="value"
              required
              input={{ type: "password", autocomplete: "new-password" }}
              help="It is never shown again, and no goal or model sees it."
            />
          </div>
          <Check label="Let it into fields other than password fields" name="any_field" />
        </Form>
      </Card>
      <Items
        title="Saved logins"
        noun="login"
        help="A login that Bucle or Playwright saved, or exported cookies. It is encrypted, and never given back."
      />
      <SignIn />
    </>
  );
}
