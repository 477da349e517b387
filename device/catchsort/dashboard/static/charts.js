// Draws each element with a `data-chart` attribute, in the colours of the current theme.
const drawn = new Map();
const DAY_S = 86400;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

function trend({ points, level }) {
  const long = points.at(-1)[0] - points[0][0] > DAY_S;
  const short = points.at(-1)[0] - points[0][0] < 1200;
  const clock = new Intl.DateTimeFormat(undefined, long ? { month: "short", day: "numeric" } : { timeStyle: short ? "medium" : "short" });
  if (points.length === 1) points = [points[0], points[0]];
  const series = (index) => points.map(([, share]) => 100 * share[index]);
  const edge = { borderWidth: 0, pointRadius: 0 };
  return {
    labels: points.map(([time]) => clock.format(time * 1000)),
    datasets: [
      { label: "Sick", data: series(0), borderColor: colour("bad"), backgroundColor: colour("bad"), borderWidth: 3, pointRadius: 2 },
      { label: "Alarm level", data: points.map(() => 100 * level), borderColor: colour("ink"), borderWidth: 2, borderDash: [8, 6], pointRadius: 0 },
      { label: "At least", data: series(1), ...edge },
      { label: "At most", data: series(2), ...edge, fill: "-1", backgroundColor: colour("bad-wash") },
    ],
  };
}

function lengths({ bars }) {
  return {
    labels: bars.map(([from]) => from),
    datasets: [{ label: "Animals", data: bars.map(([, count]) => count), backgroundColor: colour("info"), categoryPercentage: 1 }],
  };
}

function options(spec) {
  const ticks = { color: colour("dim"), font: { size: 14, weight: 600 }, maxRotation: 0, autoSkipPadding: 24 };
  const isTrend = spec.kind === "trend";
  const callbacks = isTrend
    ? { label: (item) => `${item.dataset.label}: ${item.raw.toFixed(0)}%` }
    : { title: ([item]) => `${item.label} to ${Number(item.label) + spec.width} mm` };
  return {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "index", intersect: false },
    plugins: { legend: { display: false }, tooltip: { callbacks } },
    scales: {
      x: { ticks, grid: { display: false } },
      y: {
        min: 0,
        grid: { color: colour("line") },
        ticks: { ...ticks, autoSkipPadding: 3, maxTicksLimit: 5, precision: 0, callback: (value) => (isTrend ? `${value}%` : value) },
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
    const [type, data] = spec.kind === "trend" ? ["line", trend(spec)] : ["bar", lengths(spec)];
    const chart = drawn.get(canvas)?.chart ?? new Chart(canvas, { type });
    Object.assign(chart, { data, options: options(spec) }).update();
    drawn.set(canvas, { chart, source });
  }
}

function fit() {
  drawCharts(true);
  for (const { chart } of drawn.values()) chart.resize();
}

addEventListener("theme", fit);
matchMedia("print").addEventListener("change", fit);
