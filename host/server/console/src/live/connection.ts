// The WebSocket of a run's live view. The server's guide describes its messages.
import { useEffect, useRef, useState } from "preact/hooks";
import { BASE } from "../api";

const RETRY_MS = 2000;
const RUN_HAS_ENDED = 1000;

export type Frame = {
  picture: string | null;
  tabs: { id: number; url: string; is_current: boolean }[];
  request: { why: string; rows: [string, string][][] | null } | null;
  dialog: { kind: string; message: string } | null;
  alert: string | null;
  options: string[];
  files: string[] | null;
};

export type Point = { x: number; y: number };

export type Input =
  | ({ type: "move"; is_pressed: boolean } & Point)
  | ({ type: "press" | "release"; count: number } & Point)
  | ({ type: "wheel"; dx: number; dy: number } & Point)
  | { type: "key"; key: string }
  | { type: "text"; text: string }
  | { type: "choose"; option: number }
  | { type: "dialog"; accept: boolean; text?: string }
  | { type: "upload"; files: string[] }
  | { type: "tab"; id: number }
  | { type: "back" }
  | { type: "finish"; done: boolean };

export type Send = (input: Input) => void;

/** Pictures cost the run time, so a hidden tab asks for none. */
export function useLive(id: string) {
  const [frame, setFrame] = useState<Frame>();
  const [isCutOff, setCutOff] = useState(false);
  const socket = useRef<WebSocket | undefined>(undefined);
  useEffect(() => {
    let timer = 0;
    const hangUp = () => {
      clearTimeout(timer);
      if (socket.current) socket.current.onclose = socket.current.onmessage = null;
      socket.current?.close();
    };
    const connect = () => {
      hangUp();
      if (document.hidden) return;
      socket.current = new WebSocket(`${BASE.replace(/^http/, "ws")}v1/runs/${encodeURIComponent(id)}/live`);
      socket.current.onopen = () => setCutOff(false);
      socket.current.onmessage = ({ data }) => {
        const next: Frame = JSON.parse(data);
        setFrame((last) => ({ ...next, picture: next.picture ?? last?.picture ?? null }));
      };
      socket.current.onclose = ({ code }) => {
        if (code === RUN_HAS_ENDED) return;
        setCutOff(true);
        timer = setTimeout(connect, RETRY_MS);
      };
    };
    connect();
    document.addEventListener("visibilitychange", connect);
    return () => {
      document.removeEventListener("visibilitychange", connect);
      hangUp();
    };
  }, [id]);
  const send: Send = (input) => {
    if (socket.current?.readyState === WebSocket.OPEN) socket.current.send(JSON.stringify(input));
  };
  return { frame, isCutOff, send };
}
