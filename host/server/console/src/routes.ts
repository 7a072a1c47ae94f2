// Addresses within the console, such as #job/Add%20a%20customer.

export function linkTo(view: string, subject: string) {
  return `#${view}/${encodeURIComponent(subject)}`;
}

export function go(view: string, subject?: string) {
  location.assign(subject === undefined ? `#${view}` : linkTo(view, subject));
}

export function readRoute(hash: string) {
  const [view, encoded = ""] = hash.slice(1).split("/");
  try {
    // A link from elsewhere must not steer a request to another route. No name begins with a dot.
    return { view, subject: decodeURIComponent(encoded).replace(/^\.+/, "") };
  } catch {
    return { view, subject: "" };
  }
}
