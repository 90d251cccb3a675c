// Follows a link to one of the app's pages as st.page_link would, by the method of Streamlit's App
// that it calls. A reload would take seconds, and would forget the settings that last between pages.
{
  function streamlit() {
    const root = document.querySelector('[data-testid="stApp"]');
    let fiber = root[Object.keys(root).find((name) => name.startsWith("__reactFiber"))];
    while (!fiber.stateNode?.appNavigation) fiber = fiber.return;
    return fiber.stateNode;
  }

  window.swLinks?.abort();
  const { signal } = (window.swLinks = new AbortController());

  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="./"]');
    const elsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    if (!link || elsewhere || event.defaultPrevented) return;
    const app = streamlit();
    const page = app.appNavigation.findPageByUrlPath(link.pathname);
    event.preventDefault();
    app.onPageChange(page.pageScriptHash, link.search.slice(1));
    link.blur(); // So that the next page's shortcuts work.
    document.querySelector('[data-testid="stMain"]').scrollTo(0, 0);
  }, { signal });
}
