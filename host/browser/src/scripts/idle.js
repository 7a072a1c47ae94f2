// Tells whether the page has put any work off since a mark. Timers and callbacks are numbered by one counter each for
// all worlds, so a gap in our own numbers is the page's doing.
(() => {
  const SCHEDULERS = [
    ["setTimeout", "clearTimeout"],
    ["requestAnimationFrame", "cancelAnimationFrame"],
    ["requestIdleCallback", "cancelIdleCallback"],
  ];
  /** These change nothing that is read. */
  const PAINT_ONLY = /color|shadow|outline/;

  const world = /** @type {any} */ (globalThis);
  let ownCalls = 0;
  let atMark = Number.NaN;

  for (const [start] of SCHEDULERS) {
    const schedule = world[start].bind(world);
    world[start] = (/** @type {unknown[]} */ ...given) => {
      ownCalls++;
      return schedule(...given);
    };
  }

  function callsByPage() {
    let all = 0;
    for (const [start, cancel] of SCHEDULERS) {
      const number = world[start](() => {});
      world[cancel](number);
      all += number;
    }
    return all - ownCalls;
  }

  /** @param {Animation} animation */
  function isChanging(animation) {
    const isPaint = animation instanceof CSSTransition && PAINT_ONLY.test(animation.transitionProperty);
    return animation.playState === "running" && !isPaint;
  }

  world.bucleMark = () => {
    atMark = callsByPage();
  };

  /** A task in the background comes after all others that are waiting, such as the slices of a long rendering. */
  world.bucleIsIdle = async () => {
    if (callsByPage() !== atMark) return false;
    await world.scheduler.postTask(() => {}, { priority: "background" });
    return callsByPage() === atMark && !document.getAnimations().some(isChanging);
  };
})();
