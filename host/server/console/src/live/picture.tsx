// The run's page as a picture, which takes the mouse and the keyboard while the run asks for help.
import { useEffect, useId, useRef } from "preact/hooks";
import type { Point, Send } from "./connection";

const MOVE_EVERY_MS = 60;
/** A message holds 64 KiB. */
const LONGEST_TEXT = 8000;
const NAMED_KEYS = /^(Arrow.+|Backspace|Delete|End|Enter|Escape|Home|Page.+|Tab)$/;

function chordOf({ key, ctrlKey, metaKey, altKey, shiftKey }: KeyboardEvent) {
  const isCommand = (ctrlKey || metaKey) && !altKey;
  if (!NAMED_KEYS.test(key) && !(isCommand && /^[azybiu]$/i.test(key))) return undefined;
  return [isCommand && "Control", altKey && "Alt", shiftKey && "Shift", key].filter(Boolean).join("+");
}

export function Picture({ png, send }: { png: string; send?: Send }) {
  const picture = useRef<HTMLImageElement>(null);
  const keyboard = useRef<HTMLInputElement>(null);
  const movedAt = useRef(0);
  const isTouch = useRef(false);
  const id = useId();
  const pointOf = ({ offsetX, offsetY }: MouseEvent): Point => {
    const scale = picture.current ? picture.current.naturalWidth / picture.current.clientWidth : 1;
    return { x: Math.max(0, Math.round(offsetX * scale)), y: Math.max(0, Math.round(offsetY * scale)) };
  };
  const onMouseDown = (event: MouseEvent) => {
    if (event.button !== 0) return;
    event.preventDefault();
    // A phone would raise its keyboard at each tap.
    if (!isTouch.current) keyboard.current?.focus({ preventScroll: true });
    send?.({ type: "press", count: Math.min(event.detail, 3), ...pointOf(event) });
  };
  const onMouseUp = (event: MouseEvent) => {
    if (event.button === 0) send?.({ type: "release", count: Math.min(event.detail, 3), ...pointOf(event) });
  };
  const onMouseMove = (event: MouseEvent) => {
    if (event.timeStamp - movedAt.current < MOVE_EVERY_MS) return;
    movedAt.current = event.timeStamp;
    send?.({ type: "move", is_pressed: event.buttons === 1, ...pointOf(event) });
  };
  const onWheel = (event: WheelEvent) => {
    event.preventDefault();
    send?.({ type: "wheel", dx: Math.round(event.deltaX), dy: Math.round(event.deltaY), ...pointOf(event) });
  };
  const onPointerDown = (event: PointerEvent) => {
    isTouch.current = event.pointerType === "touch";
  };
  useEffect(() => {
    const [image, listening] = [picture.current, new AbortController()];
    const options = { signal: listening.signal, passive: false };
    if (!image || !send) return undefined;
    image.addEventListener("pointerdown", onPointerDown, options);
    image.addEventListener("mousedown", onMouseDown, options);
    image.addEventListener("mouseup", onMouseUp, options);
    image.addEventListener("mousemove", onMouseMove, options);
    image.addEventListener("wheel", onWheel, options);
    return () => listening.abort();
  }, [Boolean(send)]);
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "F2") return picture.current?.focus();
    const key = event.isComposing ? undefined : chordOf(event);
    if (!key) return;
    event.preventDefault();
    send?.({ type: "key", key });
  };
  const sendText = (text: string) => {
    const letters = [...text];
    while (letters.length > 0) send?.({ type: "text", text: letters.splice(0, LONGEST_TEXT).join("") });
  };
  const onText = (event: Event) => {
    if ((event as InputEvent).isComposing || !keyboard.current) return;
    sendText(keyboard.current.value);
    keyboard.current.value = "";
  };
  // The field would drop line breaks.
  const onPaste = (event: ClipboardEvent) => {
    event.preventDefault();
    sendText(event.clipboardData?.getData("text") ?? "");
  };
  return (
    <>
      {send && (
        <div class="field keyboard">
          <label for={id}>Keyboard</label>
          <input
            {...{ id, onKeyDown, onPaste, onInput: onText, onCompositionEnd: onText }}
            ref={keyboard}
            autocomplete="off"
            autocapitalize="none"
            spellcheck={false}
            placeholder="Keys go to the page, Tab too. F2 leaves this field."
          />
        </div>
      )}
      <img ref={picture} class="live" tabIndex={-1} src={`data:image/png;base64,${png}`} alt="The run's page, live" />
    </>
  );
}
