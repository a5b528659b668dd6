// Puts every `<time>` in the reader's zone, and names the zone. The server writes its own.

import { timeZone } from "./zone.js";

const partsOf = new Intl.DateTimeFormat("en-US", {
  weekday: "short", day: "numeric", month: "short", year: "numeric",
  hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23",
});
// The reader's language knows the names of the zones near them, such as CET.
const zoneOf = new Intl.DateTimeFormat(undefined, { timeZoneName: "short" });

const read = (format, date) => Object.fromEntries(format.formatToParts(date).map(({ type, value }) => [type, value]));

function localize() {
  const now = new Date();
  for (const element of document.querySelectorAll("time[datetime]")) {
    const date = new Date(element.dateTime);
    if (Number.isNaN(date.getTime())) continue;
    const { weekday, day, month, year, hour, minute, second } = read(partsOf, date);
    const zone = read(zoneOf, date).timeZoneName;
    const wholeDay = `${weekday} ${day} ${month} ${year}, `;
    let shownDay = date.getFullYear() === now.getFullYear() ? `${day} ${month}, ` : `${day} ${month} ${year}, `;
    if ("withWeekday" in element.dataset) shownDay = wholeDay;
    else if (date.toDateString() === now.toDateString()) shownDay = "";
    const text = `${shownDay}${hour}:${minute} ${zone}`;
    if (element.textContent !== text) element.textContent = text;
    element.title = `${wholeDay}${hour}:${minute}:${second}, ${timeZone}`;
  }
}

document.addEventListener("htmx:afterSwap", localize);
document.addEventListener("visibilitychange", localize); // "today" may have become yesterday
localize();
