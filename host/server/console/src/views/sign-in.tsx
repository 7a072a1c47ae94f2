import { useEffect } from "preact/hooks";
import { signIn } from "../api";
import { Field, Form } from "../parts/controls";
import { Card, Problem } from "../parts/layout";

export function SignIn({ reason }: { reason?: string }) {
  // Another tenant may come next.
  useEffect(() => sessionStorage.clear(), []);
  return (
    <main class="narrow">
      <div class="heading">
        <h1>Bucle</h1>
      </div>
      <Problem error={reason} />
      <Card>
        <Form label="Sign in" act={({ text }) => signIn(text("token").trim())}>
          <Field
            label="Token"
            name="token"
            required
            input={{ type: "password", autofocus: true, autocomplete: "off" }}
            help="The server's operator gives you one. You stay signed in until you sign out or close the browser."
          />
        </Form>
      </Card>
    </main>
  );
}
