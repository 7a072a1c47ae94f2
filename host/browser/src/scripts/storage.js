// Saves and loads all that an origin stores in the browser, apart from cookies.

/**
 * @typedef {{name: string, value: string}} SavedItem
 * @typedef {{keyPath?: string, keyPathArray?: string[]}} SavedPath
 * @typedef {SavedPath & {name: string, multiEntry: boolean, unique: boolean}} SavedIndex
 * @typedef {{key?: any, keyEncoded?: unknown, value?: unknown, valueEncoded?: unknown}} SavedRecord
 * @typedef {SavedPath & {name: string, autoIncrement: boolean, indexes: SavedIndex[], records: SavedRecord[]}} SavedStore
 * @typedef {{name: string, version: number, stores: SavedStore[]}} SavedDatabase
 * @typedef {{origin: string, localStorage: SavedItem[], sessionStorage?: SavedItem[], indexedDB?: SavedDatabase[]}} Saved
 */

/** Applications also keep whole mailboxes there, and a login is small. */
const MAX_STORE_RECORDS = 10_000;
const MAX_STORED_LENGTH = 16_000_000;

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
    request.addEventListener("blocked", () => reject(new Error("another tab holds it open")));
  });
}

/** @param {string | string[] | null} path */
function savePath(path) {
  return Array.isArray(path) ? { keyPathArray: path } : { keyPath: path ?? undefined };
}

/**
 * @param {IDBDatabase} database
 * @param {string} name
 * @param {{room: number, leftOut: number}} tally
 * @returns {Promise<SavedStore>}
 */
async function saveStore(database, name, tally) {
  const store = database.transaction(name).objectStore(name);
  const indexes = Array.from(store.indexNames, (each) => store.index(each)).map((index) => ({
    name: index.name,
    ...savePath(index.keyPath),
    multiEntry: index.multiEntry,
    unique: index.unique,
  }));
  const [keys, values, count] = await Promise.all([
    resultOf(store.getAllKeys(null, MAX_STORE_RECORDS)),
    resultOf(store.getAll(null, MAX_STORE_RECORDS)),
    resultOf(store.count()),
  ]);
  const records = keys.flatMap((key, place) => {
    try {
      const keyEncoded = store.keyPath === null ? encodeStored(key) : undefined;
      const record = { keyEncoded, valueEncoded: encodeStored(values[place]) };
      const length = JSON.stringify(record).length;
      if (length > tally.room) return [];
      tally.room -= length;
      return [record];
    } catch {
      return [];
    }
  });
  tally.leftOut += count - records.length;
  return { name, autoIncrement: store.autoIncrement, ...savePath(store.keyPath), indexes, records };
}

/**
 * Also returns what had to be left out.
 * @param {Saved} empty
 * @returns {Promise<[Saved, string[]]>}
 */
async function saveStorage({ origin }) {
  const items = (/** @type {Storage} */ storage) => Object.entries(storage).map(([name, value]) => ({ name, value }));
  const tally = { room: MAX_STORED_LENGTH, leftOut: 0 };
  const databases = [];
  for (const { name = "" } of await indexedDB.databases()) {
    const database = await resultOf(indexedDB.open(name));
    const stores = [];
    for (const store of database.objectStoreNames) stores.push(await saveStore(database, store, tally));
    databases.push({ name, version: database.version, stores });
    database.close();
  }
  const saved = {
    origin,
    localStorage: items(localStorage),
    sessionStorage: items(sessionStorage),
    indexedDB: databases,
  };
  return [saved, tally.leftOut ? [`${tally.leftOut} records of IndexedDB at ${origin}`] : []];
}

/** @param {SavedDatabase} saved */
async function loadDatabase({ name, version, stores }) {
  const opening = indexedDB.open(name, version);
  opening.onupgradeneeded = () => {
    for (const saved of stores.filter((store) => !opening.result.objectStoreNames.contains(store.name))) {
      const options = { autoIncrement: saved.autoIncrement, keyPath: saved.keyPathArray ?? saved.keyPath };
      const store = opening.result.createObjectStore(saved.name, options);
      for (const index of saved.indexes)
        store.createIndex(index.name, index.keyPathArray ?? index.keyPath ?? "", index);
    }
  };
  const database = await resultOf(opening);
  for (const saved of stores) {
    const writing = database.transaction(saved.name, "readwrite");
    for (const { key, keyEncoded, value, valueEncoded } of saved.records) {
      const held = valueEncoded === undefined ? value : decodeStored(valueEncoded);
      writing.objectStore(saved.name).put(held, key ?? decodeStored(keyEncoded));
    }
    await new Promise((resolve, reject) => {
      writing.oncomplete = resolve;
      writing.onabort = () => reject(writing.error);
    });
  }
  database.close();
}

/**
 * Returns what could not be loaded.
 * @param {Saved} saved
 */
async function loadStorage(saved) {
  for (const { name, value } of saved.localStorage) localStorage.setItem(name, value);
  for (const { name, value } of saved.sessionStorage ?? []) sessionStorage.setItem(name, value);
  /** @type {string[]} */
  const faults = [];
  for (const database of saved.indexedDB ?? []) {
    await loadDatabase(database).catch((error) => faults.push(`the database ${database.name} (${error?.name})`));
  }
  return faults;
}
