// Draws each element with a `data-chart` attribute, in the colours of the current theme.
const drawn = new Map();
const DAY_S = 86400;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// Each point is a time, a value and, on a tank's page, the lot's name.
function times(points) {
  const span = points.at(-1)[0] - points[0][0];
  const format = span > DAY_S ? { month: "short", day: "numeric" } : { timeStyle: span < 1200 ? "medium" : "short" };
  const clock = new Intl.DateTimeFormat(undefined, format);
  return points.map(([time]) => clock.format(time * 1000));
}

const lotOf = (points) => ([item]) => [points[item.dataIndex][2], item.label].filter(Boolean).join(", ");
const line = (name) => ({ borderColor: colour(name), backgroundColor: colour(name), borderWidth: 3, pointRadius: 2 });

function trend({ points, level }) {
  if (points.length === 1) points = [points[0], points[0]];
  const series = (index) => points.map(([, share]) => 100 * share[index]);
  const edge = { borderWidth: 0, pointRadius: 0 };
  const alarm = { label: "Alarm level", data: points.map(() => 100 * level), borderColor: colour("ink"), borderWidth: 2, borderDash: [8, 6], pointRadius: 0 };
  const datasets = [
    { label: "Sick", data: series(0), ...line("bad") },
    ...(level === undefined ? [] : [alarm]),
    { label: "At least", data: series(1), ...edge },
    { label: "At most", data: series(2), ...edge, fill: "-1", backgroundColor: colour("bad-wash") },
  ];
  const label = (item) => `${item.dataset.label}: ${item.raw.toFixed(0)}%`;
  return { type: "line", data: { labels: times(points), datasets }, tooltip: { title: lotOf(points), label }, suffix: "%" };
}

function series({ points, unit, bars }) {
  const datasets = [{ data: points.map(([, value]) => value), ...line("info"), pointRadius: 4, maxBarThickness: 60 }];
  const label = (item) => `${item.raw.toLocaleString(undefined, { maximumFractionDigits: 1 })} ${unit}`;
  return { type: bars ? "bar" : "line", data: { labels: times(points), datasets }, tooltip: { title: lotOf(points), label }, fromZero: bars };
}

function bars({ bars, width, unit }) {
  const datasets = [{ label: "Animals", data: bars.map(([, count]) => count), backgroundColor: colour("info"), categoryPercentage: 1 }];
  const title = ([item]) => `${item.label} to ${Number((Number(item.label) + width).toFixed(2))} ${unit}`;
  return { type: "bar", data: { labels: bars.map(([from]) => from), datasets }, tooltip: { title } };
}

function options({ tooltip, suffix = "", fromZero = true }) {
  const ticks = { color: colour("dim"), font: { size: 14, weight: 600 }, maxRotation: 0, autoSkipPadding: 24 };
  return {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "index", intersect: false },
    plugins: { legend: { display: false }, tooltip: { callbacks: tooltip } },
    scales: {
      x: { ticks, grid: { display: false } },
      y: {
        beginAtZero: fromZero,
        grid: { color: colour("line") },
        ticks: { ...ticks, autoSkipPadding: 3, maxTicksLimit: 5, precision: fromZero ? 0 : 1, callback: (value) => `${value}${suffix}` },
      },
    },
  };
}

export function drawCharts(again = false) {
  for (const [canvas, { chart }] of drawn) {
    if (canvas.isConnected) continue;
    chart.destroy();
    drawn.delete(canvas);
  }
  for (const canvas of document.querySelectorAll("[data-chart] canvas")) {
    const source = canvas.parentElement.dataset.chart;
    if (drawn.get(canvas)?.source === source && !again) continue;
    const spec = JSON.parse(source);
    const { type, data, ...looks } = { trend, series, bars }[spec.kind](spec);
    const chart = drawn.get(canvas)?.chart ?? new Chart(canvas, { type });
    Object.assign(chart, { data, options: options(looks) }).update();
    drawn.set(canvas, { chart, source });
  }
}

function fit() {
  drawCharts(true);
  for (const { chart } of drawn.values()) chart.resize();
}

addEventListener("theme", fit);
matchMedia("print").addEventListener("change", fit);
