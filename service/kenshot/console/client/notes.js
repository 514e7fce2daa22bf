// What this browser remembers of an episode over a reload.

const keyOf = (id) => `kenshot notes ${location.pathname} ${id}`;

export const notesOn = (id) => JSON.parse(localStorage.getItem(keyOf(id))) ?? {};

/** A field that is undefined is dropped. */
export function note(id, fields) {
  localStorage.setItem(keyOf(id), JSON.stringify({ ...notesOn(id), ...fields }));
}

export const forgetNotes = (id) => localStorage.removeItem(keyOf(id));
