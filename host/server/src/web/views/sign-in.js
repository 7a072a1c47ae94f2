import { signIn } from "../api.js";
import { Card, Field, Form, Problem } from "../parts.js";
import { html } from "../vendor/preact.js";

/** @param {{reason: string}} props */
export function SignIn({ reason }) {
  return html`<main class="narrow">
    <div class="heading"><h1>Bucle</h1></div>
    <${Problem} error=${reason} />
    <${Card}>
      <${Form} label="Sign in" act=${(/** @type {any} */ { token }) => signIn(token.trim())}>
        <${Field} label="Token" name="token" type="password" required autofocus autocomplete="off"
          help="The server's operator gives you one. It is kept until you close this tab." />
      <//>
    <//>
  </main>`;
}
