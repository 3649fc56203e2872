// Requests, elements and formats. Text reaches the page only as text nodes, so a record can never be markup.
/* exported ask, byId, el, svg, fill, number, percent, plural, ago, confirmed */

/**
 * Gives the objects of the reply, one for each line.
 * @param {'GET' | 'POST'} method @param {string} name @param {Query} query @param {string} [body]
 * @returns {Promise<any[]>}
 */
async function ask(method, name, query = {}, body = undefined) {
  const parameters = new URLSearchParams({token: new URLSearchParams(location.search).get('token') || ''});
  for (const [key, value] of Object.entries(query)) parameters.set(key, String(value));
  const reply = await fetch(`/api/${name}?${parameters}`, {method, body}).catch(() => {
    throw new Error('The console does not answer. Is `bycatch ui` still running?');
  });
  const text = await reply.text();
  if (!reply.ok) throw new Error(text.trim() || `The console answered ${reply.status}.`);
  return text.split('\n').filter(Boolean).map((line) => JSON.parse(line));
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @template {Element} T @param {T} parent @param {Child[]} children @returns {T} */
function fill(parent, ...children) {
  parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return parent;
}

/** @param {string} tag Such as `span.muted`. @param {Child[]} children */
function el(tag, ...children) {
  const [name, ...classes] = tag.split('.');
  const element = document.createElement(name);
  element.className = classes.join(' ');
  return fill(element, ...children);
}

/** @param {string} name @param {Query} attributes @param {Child[]} children */
function svg(name, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  return fill(element, ...children);
}

/** @param {number} count */
function number(count) {
  return count.toLocaleString('en-US');
}

/** @param {number} share */
function percent(share) {
  return share > 0 && share < 0.0001 ? '<0.01%' : `${Number((100 * share).toPrecision(3))}%`;
}

/** @param {number} count @param {string} noun */
function plural(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {string} time */
function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60000);
  if (minutes < 1) return 'just now';
  if (minutes < 120) return `${minutes} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

/** @param {string} question @param {string} verb @returns {Promise<boolean>} */
function confirmed(question, verb) {
  const dialog = /** @type {HTMLDialogElement} */ (byId('confirm'));
  fill(byId('question'), question);
  fill(byId('yes'), verb).onclick = () => dialog.close('yes');
  byId('no').onclick = () => dialog.close('no');
  dialog.returnValue = 'no';
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === 'yes');
  });
}
