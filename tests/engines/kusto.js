// Reads {table, columns, queries} as JSON, and writes what Microsoft's parser makes of each query.
const fs = require("fs");
require(`${process.argv[2]}/bridge.min.js`);
require(`${process.argv[2]}/Kusto.Language.Bridge.min.js`);

const { GlobalState, KustoCode, Symbols, Syntax } = Kusto.Language;
const { table, columns, queries } = JSON.parse(fs.readFileSync(0, "utf8"));

const columnSymbols = columns.map(([name, type]) => new Symbols.ColumnSymbol(name, Symbols.ScalarTypes.GetSymbol(type)));
const tableSymbol = new Symbols.TableSymbol.$ctor4(table, columnSymbols);
const globals = GlobalState.Default.WithDatabase(new Symbols.DatabaseSymbol.ctor("tests", [tableSymbol]));

const messages = (diagnostics) => Bridge.toArray(diagnostics).map((found) => `${found.Code}: ${found.Message}`);

function isString(node) {
  const kinds = [Syntax.SyntaxKind.StringLiteralExpression, Syntax.SyntaxKind.CompoundStringLiteralExpression];
  return kinds.includes(node.Kind);
}

function collect(node, parsed) {
  if (Bridge.is(node, Syntax.Name)) {
    parsed.names.push(node.SimpleName);
  } else if (isString(node)) {
    parsed.strings.push(node.LiteralValue);
  } else {
    for (let index = 0; index < node.ChildCount; index++) {
      const child = node.GetChild(index);
      if (child) collect(child, parsed);
    }
  }
}

function parse(query) {
  const code = KustoCode.ParseAndAnalyze(query, globals);
  const syntax = messages(code.GetSyntaxDiagnostics());
  const semantic = messages(code.GetDiagnostics()).filter((message) => !syntax.includes(message));
  const parsed = { syntax, semantic, strings: [], names: [] };
  collect(code.Syntax, parsed);
  return parsed;
}

process.stdout.write(JSON.stringify(queries.map(parse)));
