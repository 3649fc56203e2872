// One dead letter: its error, its bytes, and what can be done with it.
/* global el, fill, plural */
/* exported letterParts, button, visible */

/**
 * What would be invisible, or turn the text around, is spelled out.
 * @param {string} text
 */
function visible(text) {
  // eslint-disable-next-line no-control-regex
  return text.replace(/[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u200b\u202a-\u202e\u2066-\u2069\ufeff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** @param {string} part @param {string | undefined} text @param {string | undefined} base64 @param {Fault} [fault] */
function bytesView(part, text, base64, fault) {
  const bytes = text !== undefined ? new TextEncoder().encode(text) : Uint8Array.from(atob(base64 || ''), (c) => c.charCodeAt(0));
  const show = (/** @type {number} */ start, /** @type {number} */ end) => text !== undefined
    ? visible(new TextDecoder('utf-8', {ignoreBOM: true}).decode(bytes.subarray(start, end)))
    : Array.from(bytes.subarray(start, end), (byte) => `${byte.toString(16).padStart(2, '0')} `).join('');
  if (!fault || fault.part !== part) return el('pre', show(0, bytes.length));
  const end = fault.offset + fault.length;
  return el('pre', show(0, fault.offset), el('mark', show(fault.offset, end) || ' '), show(end, bytes.length));
}

/** @param {string} tag @param {string} label @param {() => unknown} action */
function button(tag, label, action) {
  const element = el(tag, label);
  element.onclick = action;
  return element;
}

/**
 * @param {LetterView} view
 * @param {Record<'dryRun' | 'replay' | 'discard' | 'undo' | 'reload', () => unknown> & {save: (text: string) => unknown}} actions
 */
function letterParts({letter, fault, is_whole: isWhole}, actions) {
  const facts = [
    ['Step', letter.step], ['Type', `${letter.error_type} (${letter.reason})`],
    ['Source', `${letter.source_topic}${'partition' in letter ? `[${letter.partition}]` : ''}:${letter.position}`],
    ['Failed', letter.failed_at.replace('T', ' ').replace(/\..*/, ' UTC') + (letter.retry_count > 0 ? `, after ${plural(letter.retry_count + 1, 'attempt')}` : '')],
  ];
  const isEdited = letter.edited_message !== undefined || letter.edited_base64 !== undefined;
  const editable = isEdited ? letter.edited_message : letter.raw_message;

  const record = el('div');
  const openEditor = () => {
    const editor = /** @type {HTMLTextAreaElement} */ (el('textarea', editable));
    editor.spellcheck = false;
    editor.setAttribute('aria-label', 'The record');
    fill(record, el('h3', 'Edit the record; the original is kept', el('span.gap'),
      button('button', 'Cancel', actions.reload), button('button.primary', 'Save', () => actions.save(editor.value))), editor);
    editor.focus();
  };
  const tools = letter.resolution ? [el('span.pill.good', letter.resolution)] : [
    isEdited && button('button', 'Undo edit', actions.undo),
    isWhole && editable !== undefined && button('button', 'Edit', openEditor),
    button('button', 'Dry run', actions.dryRun), button('button', 'Replay this', actions.replay),
    button('button.danger', 'Discard this', actions.discard),
  ];
  const original = bytesView('record', letter.raw_message, letter.raw_base64, fault);
  fill(record, el('h3', isEdited ? 'Record, as edited' : 'Record', !isWhole && el('span.pill', 'masked or cut'), el('span.gap'), ...tools),
    isEdited ? bytesView('edit', letter.edited_message, letter.edited_base64, fault) : original,
    isEdited && el('h3', 'As it was read'), isEdited && original);

  return [
    el(`p.message.${letter.category}`, visible(letter.error_message)),
    el('dl', ...facts.flatMap(([name, value]) => [el('dt', name), el('dd', visible(value))])),
    record,
    letter.element !== null && el('div', el('h3', 'What the step received'), bytesView('element', letter.element, undefined, fault)),
    letter.stack_trace && el('div', el('h3', 'Raised at'), el('pre', visible(letter.stack_trace))),
  ];
}
