// What the host cannot see of a remote browser from outside. It runs in an isolated world.
(() => {
  const MAX_FILES = 10;
  /** An address may be a whole file, of which the host is told only the beginning. */
  const KEY_LENGTH = 200;
  /**
   * @typedef {object} World
   * @property {(payload: string) => void} [bucleActivity]
   * @property {(url: string) => Promise<Blob> | undefined} [bucleFileAt]
   * @property {EventTarget} [navigation]
   */
  const world = /** @type {World} */ (/** @type {unknown} */ (globalThis));
  /** @type {Map<string, Promise<Blob>>} */
  const files = new Map();

  // A page takes back the address of a file that it has made as soon as the download has begun.
  world.navigation?.addEventListener("navigate", (event) => {
    const { url } = /** @type {{destination: {url: string}}} */ (/** @type {unknown} */ (event)).destination;
    if (!/^(blob|data):/.test(url)) return;
    const file = fetch(url).then((answer) => answer.blob());
    file.catch(() => undefined);
    files.set(url.slice(0, KEY_LENGTH), file);
    for (const key of [...files.keys()].slice(0, -MAX_FILES)) files.delete(key);
  });
  world.bucleFileAt = (url) => files.get(url.slice(0, KEY_LENGTH));

  addEventListener("securitypolicyviolation", (event) => {
    if (event.isTrusted && /^wss?:/.test(event.blockedURI)) world.bucleActivity?.(`socket:${event.blockedURI}`);
  });
})();
