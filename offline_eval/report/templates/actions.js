// A served report's form. The page lies at the stream's own address, plus "/report".
const actions = document.getElementById("actions");

actions.addEventListener("submit", (event) => {
  event.preventDefault();
  const query = new URLSearchParams(location.search), budget = actions.budget.value.trim();
  if (budget) query.set("budget", budget);
  else query.delete("budget");
  location.search = query;
});

document.getElementById("apply")?.addEventListener("click", async ({ target }) => {
  const stream = location.origin + location.pathname.replace(/\/report$/, "");
  const output = actions.querySelector("output");
  try {
    const response = await fetch(`${stream}?create=false`, {
      method: "PUT",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ threshold: Number(target.value) }),
    });
    output.value = response.ok ? `The threshold is now ${target.value}.` : `Not applied: ${(await response.json()).error}`;
    target.disabled = response.ok;
  } catch {
    output.value = "Not applied: the service cannot be reached.";
  }
});
