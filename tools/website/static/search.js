// Ranks the PASSAGES that search.py wrote. Stemmer and stopwords are Sphinx's.
"use strict";

const MOST_RESULTS = 30;
const EXCERPT_LENGTH = 240;
const stemmer = new Stemmer();

// "shuffle_buffer" and "Shuffling buffers" give the same two stems. Numbers are left out.
function wordsOf(text) {
  const words = text.toLowerCase().match(/\p{L}[\p{L}\d]*/gu) ?? [];
  return words.filter((word) => !stopwords.has(word));
}

const stems = new Map();
const stem = (word) => stems.get(word) ?? stems.set(word, stemmer.stemWord(word)).get(word);
const spaced = (words) => ` ${words.map(stem).join(" ")} `;
const count = (text, part) => text.split(part).length - 1;
const passages = PASSAGES.map((passage) => ({
  ...passage,
  inTitle: spaced(wordsOf(passage.title)),
  inText: spaced(wordsOf(passage.text)),
  letters: `${passage.title} ${passage.text}`.toLowerCase(),
}));

// For a pasted error. As in kit.why, the longest message that the text holds wins.
function errorScore({ patterns }, query) {
  const bare = query.replace(IGNORED, "").toLowerCase();
  const held = Object.keys(patterns).filter((message) => new RegExp(patterns[message]).test(bare));
  return Math.max(0, ...held.map((message) => 1000 + message.length));
}

// 0 unless the passage has every word, whole or as part of a longer one.
function wordScore({ title, inTitle, inText, letters }, words) {
  const has = (word) => letters.includes(word) || (inTitle + inText).includes(spaced([word]));
  if (!words.length || !words.every(has)) return 0;

  const phrase = spaced(words);
  let points = 4 * Math.min(count(inText, phrase), 4);
  if (inTitle === phrase) points += 40;
  if (inTitle.includes(phrase)) points += 30;
  for (const word of words) {
    points += 6 * inTitle.includes(spaced([word])) + Math.log1p(count(inText, spaced([word])));
    points += 2 * title.toLowerCase().includes(word) + Math.log1p(count(letters, word)) / 10;
  }
  return points;
}

function excerpt(text, query, words) {
  const places = [query.toLowerCase(), ...words].map((part) => text.toLowerCase().indexOf(part));
  const place = places.find((index) => index >= 0) ?? 0;
  const start = place < EXCERPT_LENGTH / 2 ? 0 : text.indexOf(" ", place - 60) + 1;
  const end = start + EXCERPT_LENGTH;
  return (start > 0 ? "… " : "") + text.slice(start, end) + (end < text.length ? " …" : "");
}

function element(name, textContent, properties = {}) {
  return Object.assign(document.createElement(name), { textContent, ...properties });
}

function show(query) {
  const words = wordsOf(query);
  const found = passages
    .map((passage) => ({ ...passage, points: errorScore(passage, query) || wordScore(passage, words) }))
    .filter((passage) => passage.points > 0)
    .sort((a, b) => b.points - a.points);
  const items = found.slice(0, MOST_RESULTS).map(({ address, title, page, text }) => {
    const item = document.createElement("li");
    item.append(element("a", title, { href: address }), element("small", page));
    item.append(element("p", excerpt(text, query, words.map(stem))));
    return item;
  });
  document.getElementById("search-results").replaceChildren(...items);
  const status = found.length ? `Showing ${items.length} of ${found.length}.` : "Nothing has all those words.";
  document.getElementById("search-status").textContent = query ? status : "";
  document.getElementById("search-help").hidden = !query || found.length > 0;
}

// The address holds the query, so that Back returns to what was typed last.
const box = document.getElementById("query");
box.addEventListener("input", () => {
  history.replaceState(null, "", `?${new URLSearchParams({ q: box.value })}`);
  show(box.value.trim());
});
window.addEventListener("pageshow", () => {
  box.value = new URLSearchParams(location.search).get("q") ?? "";
  show(box.value.trim());
});
