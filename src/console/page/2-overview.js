// The upper half of the page: state, alerts, ledger, steps and the chart.
/* global byId, el, svg, fill, number, percent, plural, ago */
/* exported showStatus, showOverview */

/** @param {Status} status */
function showStatus(status) {
  const name = status.name || 'This pipeline has not run yet';
  document.title = `${name} · Bycatch`;
  fill(byId('name'), name);
  fill(byId('state'), status.state).className = `pill ${status.state}`;
  fill(byId('reason'), status.reason);
  fill(byId('hash'), status.config_hash);
  byId('update').hidden = !['running', 'waiting', 'paused'].includes(status.state) || !status.is_running;
  fill(byId('cancel-replay'), `Cancel replay of ${number(status.queued_for_replay)}`).hidden = status.queued_for_replay === 0;
  byId('pause').hidden = !['running', 'waiting'].includes(status.state);
  byId('resume').hidden = status.state !== 'paused' || !status.is_running;
  const counts = /** @type {const} */ (['read', 'written', 'filtered', 'pending', 'dead', 'discarded']);
  fill(byId('ledger'), ...counts.map((count) =>
    el(count === 'dead' && status.dead > 0 ? 'div.critical' : 'div', el('b', number(status[count])), el('span', count))));
}

/** @param {Overview} overview @param {Group[]} groups */
function showOverview(overview, groups) {
  const worstFirst = ['critical', 'error', 'warning'].flatMap((severity) => overview.alerts.filter((alert) => alert.severity === severity));
  fill(byId('alerts'), ...worstFirst.map((alert) => el(`div.banner.${alert.severity}`,
    el('b', alert.title), alert.details.split('\n')[0], el('span.muted', `  ·  began ${ago(alert.since)}`))));
  fill(byId('flow'), ...overview.stages.map((stage) => {
    const dead = groups.filter((group) => group.step === stage.name).reduce((sum, group) => sum + group.count, 0);
    return el(stage.is_sink ? 'li.sink' : 'li', el('b', stage.name), el('span', number(stage.entered)),
      dead > 0 ? el('small.critical', `${number(dead)} dead`) : el('small', 'none dead'));
  }));
  const last = overview.points[overview.points.length - 1];
  fill(byId('rate'), last && `${percent(last.dead / last.records)} at ${clockTime(last.at)}`);
  drawChart(overview);
}

/** @param {number} time */
function clockTime(time) {
  return new Date(time).toLocaleTimeString([], {hour: '2-digit', minute: '2-digit', hourCycle: 'h23'});
}

/**
 * The scale is that of the square root, so that 0.1% and 100% can both be read.
 * @param {Overview} overview
 */
function drawChart({from, to, points, tiers}) {
  const {width, height} = byId('chart').getBoundingClientRect();
  const [left, right, top, bottom] = [38, width - 66, 6, height - 20];
  const highest = Math.max(0.01, ...tiers.map((tier) => tier.share), ...points.map((point) => point.dead / point.records));
  const ceiling = [0.02, 0.05, 0.1, 0.2, 0.5].find((share) => share > highest) || 1;
  const x = (/** @type {number} */ time) => left + (right - left) * Math.min(1, (time - from) / (to - from));
  const y = (/** @type {number} */ share) => bottom - (bottom - top) * Math.sqrt(share / ceiling);
  const rule = (/** @type {number} */ share, kind = '') => svg('line', {class: kind, x1: left, x2: right, y1: y(share), y2: y(share)});

  const parts = [0, ceiling / 4, ceiling].flatMap((share) =>
    [rule(share), svg('text', {x: left - 6, y: y(share) + 4, 'text-anchor': 'end'}, percent(share))]);
  for (let tick = 0; tick <= 3; ++tick) {
    const time = from + (to - from) * tick / 3;
    parts.push(svg('text', {x: x(time), y: height - 3, 'text-anchor': 'middle'}, clockTime(time)));
  }
  let lastLabel = Infinity;
  for (const {name, share} of [...tiers].sort((a, b) => a.share - b.share)) {
    lastLabel = Math.min(y(share) + 4, lastLabel - 12);
    const tone = name === 'warn' ? 'warning' : name === 'alert' ? 'error' : 'critical';
    parts.push(svg('g', {class: tone}, rule(share, 'tier'), svg('text', {x: right + 6, y: lastLabel}, `${name} ${percent(share)}`)));
  }

  // No line is drawn across a time in which nothing ran.
  /** @type {Overview['points'][]} */
  const runs = [];
  points.forEach((point, index) => {
    if (index === 0 || point.at - points[index - 1].at > (to - from) / 15) runs.push([]);
    runs[runs.length - 1].push(point);
  });
  for (const run of runs) {
    const path = run.map((point) => `${x(point.at)},${y(point.dead / point.records)}`).join(' ');
    parts.push(svg('polygon', {class: 'area', points: `${x(run[0].at)},${bottom} ${path} ${x(run[run.length - 1].at)},${bottom}`}),
      svg('polyline', {class: 'curve', points: path}),
      ...run.map((point, index) => svg('circle', {cx: x(point.at), cy: y(point.dead / point.records), r: index === run.length - 1 ? 3.5 : 0.5},
        svg('title', {}, `${clockTime(point.at)}: ${number(point.dead)} of ${plural(point.records, 'record')}`))));
  }
  if (points.length === 0) parts.push(svg('text', {x: (left + right) / 2, y: bottom - 14, 'text-anchor': 'middle'}, 'No records yet'));
  fill(byId('chart'), ...parts);
}
