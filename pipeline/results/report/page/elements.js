"use strict";
// Names and messages come from the records and may hold anything. They reach the page only
// through these functions, as text nodes.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function find(selector) {
  return document.querySelector(selector);
}

function formatNumber(number) {
  if (number === null) return "";
  return String(Math.abs(number) >= 1000 ? Math.round(number) : Number(number.toPrecision(4)));
}

const countFormat = new Intl.NumberFormat("en-US");

function formatCount(count) {
  return countFormat.format(count);
}

function countCases(count) {
  return `${formatCount(count)} ${count === 1 ? "case" : "cases"}`;
}
