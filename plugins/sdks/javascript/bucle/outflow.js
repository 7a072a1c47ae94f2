/** A request that a page, frame or worker wants to send. Secrets are masked. */
export class Request {
  /** @param {import("bucle:plugin/outflows@1.2.0").Request} handle */
  constructor(handle) {
    this.handle = handle;
  }

  /** In upper case. */
  method() {
    return this.handle.method();
  }

  /** Of a WebSocket, only the host and port are known. */
  url() {
    return this.handle.url();
  }

  /** Such as `document`, `xhr`, `fetch`, `image` or `websocket`. */
  resourceType() {
    return this.handle.resourceType();
  }

  /**
   * A header that the page set. Cookies and credentials are left out.
   * @param {string} name
   */
  header(name) {
    return this.handle.header(name);
  }

  /** One of `reads`, `writes`, `unclear` and `converses`. All but the first count as writes. */
  purpose() {
    return this.handle.purpose();
  }

  /** Unless it only reads: `job` for one of the job's writes, `sign-in`, or `side` for what a page sends besides. */
  role() {
    return this.handle.role();
  }

  /** For one of the job's writes, the number of its receipt. */
  writeNumber() {
    return this.handle.writeNumber();
  }

  /** Whether it is a write that was sent before, and that a 307 or 308 now sends on. */
  isRedirected() {
    return this.handle.isRedirected();
  }

  /** The call that it names, as GraphQL and JSON-RPC do; may be empty. */
  operation() {
    return this.handle.operation();
  }

  /** Undefined if it only reads, or if its body cannot be read. The WIT describes a field. */
  fields() {
    return this.handle.fields();
  }

  /** The run's inputs on this page that none of its fields shows, and no earlier write did. */
  unseenInputs() {
    return this.handle.unseenInputs();
  }

  /** False if part of the body is a file or a stream, or lies beyond 256 KiB. */
  isBodyWhole() {
    return this.handle.isBodyWhole();
  }

  /** The latest action that was performed. */
  follows() {
    return this.handle.follows();
  }

  /** Whether a person approved that action. */
  followsApproval() {
    return this.handle.followsApproval();
  }
}

/** What is about to leave a run, and waits for a verdict. */
export class Outflow {
  /** @param {import("bucle:plugin/outflows@1.2.0").Outflow} handle */
  constructor(handle) {
    this.handle = handle;
  }

  /** One of `request`, `download`, `record`, `prompt`, `log` and `memory`. */
  kind() {
    return this.handle.kind();
  }

  /** A request's body, a download's name, a record or a memory as JSON, or the text of a prompt or log entry. */
  content() {
    return this.handle.content();
  }

  /** The rest of it, if it is a request. */
  request() {
    const request = this.handle.request();
    return request ? new Request(request) : undefined;
  }
}
