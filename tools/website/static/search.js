// Ranks the PASSAGES that search.py wrote. Stemmer and stopwords are Sphinx's.
"use strict";

const MOST_RESULTS = 30;
const EXCERPT_LENGTH = 240;
const stemmer = new Stemmer();

// "shuffle_buffer" and "Shuffling buffers" give the same two stems. Numbers are left out, so that
// an error message is found whichever record it names.
function stems(text) {
  const words = text.toLowerCase().match(/\p{L}[\p{L}\d]*/gu) ?? [];
  return words.filter((word) => !stopwords.has(word)).map((word) => stemmer.stemWord(word));
}

const spaced = (words) => ` ${words.join(" ")} `;
const count = (text, part) => text.split(part).length - 1;
const passages = PASSAGES.map((passage) => ({
  ...passage,
  inTitle: spaced(stems(passage.title)),
  inText: spaced(stems(passage.text)),
}));

// 0 unless the passage has every word, or the query is a pasted error that holds its message.
function score({ inTitle, inText, messages }, words) {
  const phrase = spaced(words);
  const quoted = messages.map(stems).filter((part) => part.length > 1 && phrase.includes(spaced(part)));
  let points = 100 * Math.max(0, ...quoted.map((part) => part.length));
  if (!words.every((word) => (inTitle + inText).includes(` ${word} `))) return points;

  if (inTitle === phrase) points += 40;
  if (inTitle.includes(phrase)) points += 30;
  points += 4 * Math.min(count(inText, phrase), 4);
  for (const word of words) {
    points += 6 * inTitle.includes(` ${word} `) + Math.log1p(count(inText, ` ${word} `));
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
  const words = stems(query);
  const found = passages
    .map((passage) => ({ ...passage, points: words.length ? score(passage, words) : 0 }))
    .filter((passage) => passage.points > 0)
    .sort((a, b) => b.points - a.points);
  const items = found.slice(0, MOST_RESULTS).map(({ address, title, page, text }) => {
    const item = document.createElement("li");
    item.append(element("a", title, { href: address }), element("small", page));
    item.append(element("p", excerpt(text, query, words)));
    return item;
  });
  document.getElementById("search-results").replaceChildren(...items);
  const status = found.length ? `Showing ${items.length} of ${found.length}.` : "Nothing has all those words.";
  document.getElementById("search-status").textContent = query ? status : "";
}

const box = document.getElementById("query");
box.value = new URLSearchParams(location.search).get("q") ?? "";
box.addEventListener("input", () => show(box.value.trim()));
show(box.value.trim());
