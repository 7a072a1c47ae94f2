// A React form with controlled inputs, and a Quill editor. The tests bundle it with esbuild.
import Quill from "quill";
import { useEffect, useRef, useState } from "react";
import { createRoot } from "react-dom/client";

function App() {
  const [state, setState] = useState({ name: "old", card: "", day: "", level: "1", plan: "free", agreed: false });
  const [holder, editor] = [useRef(null), useRef(null)];
  const bind = (key, tidy = (value) => value) => ({
    value: state[key],
    onChange: (event) => setState({ ...state, [key]: tidy(event.target.value) }),
  });
  const grouped = (digits) => digits.replace(/\D/g, "").replace(/(\d{4})(?=\d)/g, "$1 ");
  useEffect(() => {
    editor.current = new Quill(holder.current);
    editor.current.setText("old text\nin two lines");
    editor.current.root.setAttribute("aria-label", "Note");
  }, [holder, editor]);
  return (
    <div>
      <input placeholder="Name" {...bind("name")} />
      <input placeholder="Card" {...bind("card", grouped)} />
      <input aria-label="Day" type="date" {...bind("day")} />
      <input aria-label="Level" type="range" min="1" max="9" {...bind("level")} />
      <select aria-label="Plan" {...bind("plan")}>
        <option value="free">Free</option>
        <option value="pro">Pro</option>
      </select>
      <label>
        <input type="checkbox" checked={state.agreed} onChange={() => setState({ ...state, agreed: !state.agreed })} />
        Agree
      </label>
      <div ref={holder} />
      <button type="button" onClick={() => hit([...Object.values(state), editor.current.getText().trim()].join("|"))}>
        Send
      </button>
    </div>
  );
}

createRoot(document.querySelector("#root")).render(<App />);
