// Keeps the page current, and steers the run.
/* global ask, byId, fill, showStatus, showOverview, showGroups */

let chartMinutes = 15;
/** Why the last pause, resume or update was refused. */
let refusal = '';

async function refresh() {
  let trouble = refusal;
  try {
    const [[status], [overview], groups] = await Promise.all(
      [ask('GET', 'status'), ask('GET', 'overview', {minutes: chartMinutes}), ask('GET', 'groups')]);
    showStatus(status);
    showOverview(overview, groups);
    await showGroups(groups);
  } catch (error) {
    trouble = /** @type {Error} */ (error).message;
  }
  fill(byId('trouble'), trouble).hidden = !trouble;
}

for (const name of ['pause', 'resume', 'update', 'cancel-replay']) {
  const control = /** @type {HTMLButtonElement} */ (byId(name));
  control.onclick = async () => {
    control.disabled = true;
    refusal = await ask('POST', name).then(() => '', (error) => error.message);
    control.disabled = false;
    byId('outcome').hidden = true;
    await refresh();
  };
}

const spans = Array.from(byId('spans').querySelectorAll('button'));
for (const span of spans) {
  span.onclick = () => {
    chartMinutes = Number(span.dataset.minutes);
    for (const other of spans) other.setAttribute('aria-pressed', String(other === span));
    return refresh();
  };
}

async function keepCurrent() {
  if (!document.hidden) await refresh();
  setTimeout(keepCurrent, 1000);
}
keepCurrent();
