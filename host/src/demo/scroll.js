// The demo's endless list: fetches another page of cards whenever the reader nears the end.
(() => {
  const list = document.querySelector("#quotes");
  let page = 0;
  let isLoading = false;
  let hasEnded = false;

  async function loadMore() {
    if (isLoading || hasEnded || scrollY + innerHeight < document.documentElement.scrollHeight - 100) return;
    isLoading = true;
    page += 1;
    const cards = await (await fetch(`/more?page=${page}`)).text();
    list?.insertAdjacentHTML("beforeend", cards);
    hasEnded = cards.trim() === "";
    isLoading = false;
  }

  addEventListener("scroll", loadMore);
  loadMore();
})();
