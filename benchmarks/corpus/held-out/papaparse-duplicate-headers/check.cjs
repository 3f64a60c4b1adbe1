const Papa = require('./');

const [row] = Papa.parse('id,name,name\n1,old,new', { header: true }).data;
process.exitCode = row.name === 'new' ? 0 : 1;
