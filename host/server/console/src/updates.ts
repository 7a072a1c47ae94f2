// The one connection over which the server says that something has changed. Nothing is polled.
import { api, BASE } from "./api";
import { Signal } from "./signal";

const RETRY_MS = 2000;
/** The server says something every ten seconds. */
const SILENCE_MS = 25_000;

export const changes = new Signal(0);
export const isCutOff = new Signal(false);

export function noteChange() {
  changes.set(changes.value + 1);
}

/** Returns what ends the connection. */
export function followUpdates() {
  let socket: WebSocket;
  let timer = 0;
  const hangUp = () => {
    clearTimeout(timer);
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  };
  const lose = () => {
    hangUp();
    isCutOff.set(true);
    // A WebSocket does not tell why it was refused. This finds out if the session has ended.
    api.GET("/v1/tenant").catch(() => {});
    timer = setTimeout(connect, RETRY_MS);
  };
  const expectWord = () => {
    clearTimeout(timer);
    timer = setTimeout(lose, SILENCE_MS);
  };
  const connect = () => {
    socket = new WebSocket(`${BASE.replace(/^http/, "ws")}v1/updates`);
    socket.onopen = () => {
      isCutOff.set(false);
      noteChange();
    };
    socket.onmessage = ({ data }) => {
      expectWord();
      if (data === "changed") noteChange();
    };
    socket.onclose = lose;
    expectWord();
  };
  connect();
  return hangUp;
}
