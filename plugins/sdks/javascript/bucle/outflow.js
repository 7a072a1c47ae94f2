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

  /** One of `request`, `record`, `prompt`, `log` and `memory`. */
  kind() {
    return this.handle.kind();
  }

  /** A request's body, a record or a memory as JSON, or the text of a prompt or log entry. */
  content() {
    return this.handle.content();
  }

  /** The rest of it, if it is a request. */
  request() {
    const request = this.handle.request();
    return request ? new Request(request) : undefined;
  }
}
