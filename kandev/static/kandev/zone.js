// Tells the server the reader's time zone, in which it writes the admin's pages.

export const { timeZone = "" } = Intl.DateTimeFormat().resolvedOptions();
const cookie = `kandev_zone=${timeZone}`;
export const isNews = !document.cookie.split("; ").includes(cookie);

document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
