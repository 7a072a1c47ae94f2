// Talks to the server, and builds elements. Text only ever goes in as text.

/**
 * @param {string} path
 * @param {string} [method]
 * @param {unknown} [body]
 * @param {RequestInit} [more]
 */
export async function request(path, method = "GET", body = undefined, more = {}) {
  const headers = { ...more.headers, authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const sent = body === undefined || body instanceof File ? body : JSON.stringify(body);
  const response = await fetch(`v1/${path}`, { ...more, method, headers, body: sent });
  if (!response.ok) {
    const problem = await response.json().catch(() => ({}));
    throw new Error(problem.detail ?? `The server answered ${response.status}.`, { cause: response.status });
  }
  return response;
}

/** @param {string} path */
export async function get(path) {
  return (await request(path)).json();
}

/**
 * Yields a run's events, and reconnects where the stream breaks off.
 * @param {string} id
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<{name: string, data: any}>}
 */
export async function* events(id, signal) {
  let last = "0";
  while (!signal.aborted) {
    try {
      const response = await request(`runs/${id}/events`, "GET", undefined, {
        signal,
        headers: { "last-event-id": last },
      });
      const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
      let rest = "";
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        const blocks = (rest + chunk.value).split("\n\n");
        rest = blocks.pop() ?? "";
        for (const block of blocks) {
          const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: ?(.*)/s, 2)));
          if (!fields.event) continue;
          last = fields.id;
          yield { name: fields.event, data: JSON.parse(fields.data) };
          if (fields.event === "end") return;
        }
      }
    } catch (error) {
      if (error instanceof Error && (error.cause === 401 || error.cause === 404)) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/**
 * Wraps a handler, so that what goes wrong in it is shown.
 * @param {() => Promise<unknown>} work
 */
export function reported(work) {
  return async (/** @type {Event | undefined} */ event) => {
    if (event?.type === "submit") event.preventDefault();
    const problem = /** @type {HTMLElement} */ (document.querySelector("#problem"));
    problem.hidden = true;
    try {
      await work();
    } catch (error) {
      problem.textContent = error instanceof Error ? error.message : String(error);
      problem.hidden = false;
      problem.scrollIntoView({ block: "nearest" });
    }
  };
}

/** @param {{model_calls: number, input_tokens: number, output_tokens: number, cost_usd: number | null}} usage */
export function spent(usage) {
  if (usage.model_calls === 0) return "no model call";
  return usage.cost_usd === null
    ? `${usage.input_tokens + usage.output_tokens} tokens`
    : `$${usage.cost_usd.toFixed(4)}`;
}
