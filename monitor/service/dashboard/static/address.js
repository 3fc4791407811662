// The page's address holds its whole view, so that a reload, Back and a shared link all show the same.

const LIST = ["search", "streams"]; // what belongs to the list of streams, which stays beside every page

export const address = () => Object.fromEntries(new URLSearchParams(location.search));

/** A whole number of the address, or null. */
export const numberIn = (key) => (/^\d{1,15}$/.test(address()[key]) ? Number(address()[key]) : null);

function written(view) {
  const query = new URLSearchParams(Object.entries(view).filter(([, value]) => value || value === 0));
  return query.size ? `?${query}` : "./";
}

/** The address of another page, with the list of streams as it is. */
export const linkTo = (page) =>
  written({ ...page, ...Object.fromEntries(LIST.map((key) => [key, address()[key]])) });

export const link = (stream, range) => linkTo({ stream, from: range?.start, to: range?.end });

/** Change a part of the view. Back undoes it, unless it is to `replace` the present one. */
export function go(changes, replace = false) {
  history[replace ? "replaceState" : "pushState"](null, "", written({ ...address(), ...changes }));
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Call `arrive` whenever the address changes. Links within the page are followed without loading it again. */
export function followLinks(arrive) {
  addEventListener("popstate", arrive);
  addEventListener("click", (event) => {
    const anchor = event.target.closest("a[href]:not([target])");
    if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    history.pushState(null, "", anchor.href);
    scrollTo(0, 0);
    arrive();
  });
}
