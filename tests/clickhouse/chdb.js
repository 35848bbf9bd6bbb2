// usage: node chdb.js FOLDER SQL FORMAT
// Runs SQL on the embedded ClickHouse whose tables are in FOLDER, and prints the rows.
const { Session } = require("chdb");

const [folder, sql, format] = process.argv.slice(2);
const session = new Session(folder);
process.stdout.write(session.query(sql, format));
session.close();
