document.querySelectorAll("table").forEach(enliven);

for (const job of document.querySelectorAll("article")) {
  const data = JSON.parse(job.querySelector("script").textContent);
  const slot = (name) => job.querySelector(`[data-slot=${name}]`);
  const view = new RankView(data.ranks);
  timePerRank(slot("ranks"), data.ranks, view);
  ranksOverTime(slot("ranks"), data.timeline, view);

  // These two share a row, so neither knows its width until both are there.
  const pair = Object.assign(slot("messages"), { className: "pair" });
  const draws = [];
  if (data.matrix) draws.push(communicationMatrix(pair, data.matrix));
  if (data.histograms.length) draws.push(histograms(pair, data.histograms));
  draws.forEach((draw) => draw());

  if (data.sections.length) intensityAndRate(slot("sections"), data.sections);
}
