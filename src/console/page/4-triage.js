// The lower half of the page: the groups, the letters of the chosen one, and replays.
/* global ask, byId, el, svg, fill, number, percent, plural, ago, confirmed, letterParts, button, visible, refresh */
/* exported showGroups */

/** @type {{group?: Group, letterId?: number, after?: number, shownGroups?: string, isBusy?: boolean}} */
const chosen = {};

/** @param {Group} group */
function groupRow(group) {
  const most = Math.max(1, ...group.recent);
  const bars = group.recent.map((count, index) => {
    const height = count === 0 ? 1 : 2 + 18 * count / most;
    return svg('rect', {x: 7 * index, y: 20 - height, width: 5, height, rx: 1, opacity: count === 0 ? 0.3 : 1});
  });
  const row = button('button.group', '', () => attempt(() => chooseGroup(group)));
  row.setAttribute('aria-pressed', String(!!chosen.group && chosen.group.group === group.group));
  row.dataset.group = group.group;
  row.title = visible(group.pattern);
  return fill(row,
    el('span', el('b', number(group.count)), el('small', percent(group.share))),
    el('span', el('b', visible(group.pattern)),
      el('small', el(`span.pill.${group.category}`, group.category), `${group.step}  ·  last seen ${ago(group.last_seen_at)}`)),
    el(`span.${group.category}`, svg('svg', {class: 'spark'}, ...bars), el('small', group.trend)));
}

/** @param {Group[]} groups */
async function showGroups(groups) {
  const chosenName = chosen.group && chosen.group.group;
  const countBefore = chosen.group && chosen.group.count;
  if (chosen.group) {
    chosen.group = groups.find((group) => group.group === chosenName) || {...chosen.group, count: 0};
    showGroupTitle(chosen.group);
  }
  // Rows that stay as they are keep the keyboard's focus.
  const shown = JSON.stringify([groups, Math.floor(Date.now() / 60000)]);
  if (shown !== chosen.shownGroups) {
    fill(byId('groups'), ...groups.map(groupRow), groups.length === 0 && el('p.empty', 'No dead letter is open.'));
    chosen.shownGroups = shown;
  }
  if (!chosen.group && groups.length > 0) await chooseGroup(groups[0]);
  // A run or a command has resolved letters, perhaps the one that is shown.
  else if (chosen.group && chosen.group.count < Number(countBefore) && !chosen.isBusy && !byId('letter').querySelector('textarea')) {
    byId('outcome').hidden = true;
    await showLetters(chosen.after || 0, chosen.letterId);
  }
}

/** @param {Group} group */
function showGroupTitle(group) {
  fill(byId('group-title'), `${plural(group.count, 'letter')} `, el('span.muted', 'in group ', el('code', group.group)));
  for (const id of ['dry-run', 'replay', 'discard']) byId(id).hidden = group.count === 0;
}

/** @param {Group} group */
async function chooseGroup(group) {
  chosen.group = group;
  for (const row of Array.from(byId('groups').querySelectorAll('button'))) row.setAttribute('aria-pressed', String(row.dataset.group === group.group));
  byId('detail').hidden = false;
  byId('outcome').hidden = true;
  showGroupTitle(group);
  await showLetters(0);
}

/** @param {number} after @param {number} [wanted] The letter to show, whatever has become of it. */
async function showLetters(after, wanted) {
  const {group} = /** @type {Group} */ (chosen.group);
  chosen.after = after;
  chosen.letterId = wanted;
  const letters = /** @type {Letter[]} */ (await ask('GET', 'list', {group, after}));
  if (!chosen.group || chosen.group.group !== group) return;
  const ids = letters.map((letter) => letter.id).slice(0, 8);
  fill(byId('letters'),
    after > 0 && button('button', '‹ First', () => attempt(() => showLetters(0))),
    ...ids.map((id) => button('button', `#${id}`, () => attempt(() => {
      byId('outcome').hidden = true;
      return showLetter(id);
    }))),
    letters.length > ids.length && button('button', 'Next ›', () => attempt(() => showLetters(ids[ids.length - 1]))));
  if (wanted || ids.length > 0) await showLetter(wanted || ids[0]);
  else fill(byId('letter'));
}

/** @param {number} id */
async function showLetter(id) {
  chosen.letterId = id;
  const [view] = await ask('GET', 'letter', {id});
  if (chosen.letterId !== id) return;
  for (const tab of Array.from(byId('letters').children)) tab.setAttribute('aria-pressed', String(tab.textContent === `#${id}`));
  /** @param {string} name @param {string} [body] */
  const change = (name, body) => attempt(async () => {
    await ask('POST', name, {id}, body);
    byId('outcome').hidden = true;
    await showLetter(id);
  });
  fill(byId('letter'), ...letterParts(view, {
    dryRun: () => dryRun({id}),
    replay: () => replay({id}, 1),
    discard: () => discard({id}, 1),
    undo: () => change('undo-edit'),
    save: (text) => change('edit', text),
    reload: () => attempt(() => showLetter(id)),
  }));
}

/** @param {string} tone @param {Child[]} parts */
function showOutcome(tone, ...parts) {
  Object.assign(fill(byId('outcome'), ...parts), {className: `banner ${tone}`, hidden: false});
}

/** @param {Failures[]} failures */
function failureLines(failures) {
  return failures.slice(0, 5).map((each) => `\n${number(each.count)}  ${each.step}: ${visible(each.pattern)}`).join('');
}

/**
 * Shows what goes wrong.
 * @param {() => Promise<unknown>} action
 */
async function attempt(action) {
  try {
    await action();
  } catch (error) {
    showOutcome('critical', /** @type {Error} */ (error).message);
  }
}

/**
 * Keeps a second click from doing the same again.
 * @param {string} doing @param {() => Promise<unknown>} action
 */
async function busyWith(doing, action) {
  const buttons = Array.from(byId('detail').querySelectorAll('button'));
  for (const each of buttons) each.disabled = true;
  chosen.isBusy = true;
  showOutcome('', doing);
  await attempt(action);
  for (const each of buttons) each.disabled = false;
  await refresh();
  chosen.isBusy = false;
}

/** @param {number} count */
function passedOver(count) {
  return count > 0 && ` Passed over ${plural(count, 'letter')} that a replay has queued.`;
}

/** @param {Query} which */
function dryRun(which) {
  return busyWith('Checking…', async () => {
    const [result] = /** @type {DryRun[]} */ (await ask('POST', 'dry-run', which));
    showOutcome(result.would_fail + result.replaying === 0 ? 'good' : 'warning',
      el('b', `A replay would fix ${number(result.would_fix)} of ${number(result.selected)}.`), 'Nothing was written.',
      passedOver(result.replaying),
      result.unchecked_steps.length > 0 && ` Not checked, since they call outside: ${result.unchecked_steps.join(', ')}.`,
      failureLines(result.failures));
  });
}

/** @param {Query} which @param {number} count */
async function replay(which, count) {
  if (count > 1 && !await confirmed(`Replay ${plural(count, 'letter')}? Those that pass are written to the sink.`, 'Replay')) return;
  await busyWith('Replaying…', async () => {
    const [result] = /** @type {Replayed[]} */ (await ask('POST', 'replay', which));
    const isWaiting = result.state === 'paused' && result.pending > 0;
    showOutcome(result.fixed === result.selected ? 'good' : 'warning', el('b', `Fixed ${number(result.fixed)} of ${number(result.selected)}.`),
      result.failed > 0 && `${number(result.failed)} failed again.`, result.pending > 0 && ` ${number(result.pending)} are still queued.`,
      isWaiting && ' The pipeline is paused; they run when it goes on.',
      failureLines(result.failures));
    await showLetters(0, Number(which.id));
  });
}

/** @param {Query} which @param {number} count */
async function discard(which, count) {
  if (!await confirmed(`Discard ${plural(count, 'letter')}? A discarded letter can no longer be replayed.`, 'Discard')) return;
  await busyWith('Discarding…', async () => {
    const [result] = await ask('POST', 'discard', which);
    showOutcome(result.replaying > 0 ? 'warning' : 'good', el('b', `Discarded ${plural(result.discarded, 'letter')}.`), passedOver(result.replaying));
    await showLetters(0);
  });
}

for (const [id, action] of Object.entries({'dry-run': dryRun, replay, discard})) {
  byId(id).onclick = () => chosen.group && action({group: chosen.group.group}, chosen.group.count);
}
