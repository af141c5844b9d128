"""The pieces of Painless from which scripts are put together. Each reads or tests a variable `value`."""

#: A name with dots may be one key, or a path through objects.
CELLS = """
List cells(def node, String path) {
  List found = [];
  if (node instanceof List) { for (def item : node) { found.addAll(cells(item, path)); } }
  else if (node instanceof Map) {
    for (def key : node.keySet()) {
      if (path.startsWith(key + '.')) { found.addAll(cells(node[key], path.substring(key.length() + 1))); }
    }
  }
  else if (node != null && path == '') { found.add(node); }
  return found;
}
"""
TEXT = "value = value.toString();"
TRIM = """
while (value.startsWith(' ')) { value = value.substring(1); }
while (value.endsWith(' ')) { value = value.substring(0, value.length() - 1); }
"""
UNITS = """
double factor = 1;
for (def pair : params.replacements) { value = value.replace(pair[0], pair[1]); }
for (def pair : params.suffixes) {
  if (value.endsWith(pair[0])) {
    value = value.substring(0, value.length() - pair[0].length()); factor = pair[1]; break;
  }
}
"""
#: Java would also read NaN, 1d and 0x1p3. Painless fails to compile a `continue` inside a `catch`.
NUMBER = """
if (!(value ==~ /[-+.0-9eE]++/)) { continue; }
try { value = Double.parseDouble(value); } catch (NumberFormatException error) { value = null; }
if (value == null) { continue; }
"""
ISO = """
value = value.length() == 10 ? value + 'T00:00:00' : value.replace(' ', 'T');
int end = 19;
while (end < value.length() && '.0123456789'.contains(value.substring(end, end + 1))) { end++; }
def zone = ZoneOffset.of(end < value.length() ? value.substring(end) : 'Z');
def time = LocalDateTime.parse(value.substring(0, end)).toInstant(zone);
value = time.getEpochSecond() + time.getNano() / 1e9;
"""
TIME_PARTS = {
    "seconds": "",
    "hour": "value = (long) Math.floor(value / 3600) % 24;",
    "weekday": "value = ((long) Math.floor(value / 86400) + 3) % 7 + 1;",  # 1970 began on a Thursday
}
ZEROS = """
int dot = value.indexOf('.');
if (value ==~ /[-+]?[0-9]++[.]0++/ && params.wholes.contains(value.substring(0, dot))) { return 1; }
"""
EQUALS = "for (def wanted : params.wanted) { if (value == wanted) { return 1; } }"
LIKE = """
for (def parts : params.patterns) {
  int at = value.startsWith(parts[0]) ? parts[0].length() : -1;
  for (int i = 1; at >= 0 && i < parts.size() - 1; i++) {
    at = value.indexOf(parts[i], at);
    if (at >= 0) { at += parts[i].length(); }
  }
  if (at >= 0 && value.substring(at).endsWith(parts[-1])) { return 1; }
}
"""
#: Makes an address a list of 16-bit numbers, and compares it with each network's first and last.
NETWORK = """
List words = []; int gap = -1;
if (!(value ==~ /[0-9a-fA-F:.]++/)) { continue; }
try {
  for (def piece : value.splitOnToken(':')) {
    def octets = piece.splitOnToken('.');
    if (piece == '') { gap = words.size(); }
    else if (octets.length != 4) { words.add(Integer.parseInt(piece, 16)); }
    else {
      for (int i = 0; i < 4; i += 2) {
        words.add(Integer.parseInt(octets[i]) * 256 + Integer.parseInt(octets[i + 1]));
      }
    }
  }
} catch (NumberFormatException error) { words = null; }
if (words == null) { continue; }
while (value.contains('::') && words.size() < 8) { words.add(gap, 0); }
for (def ends : params.networks.values()) {
  boolean inside = words.size() == ends[0].size() && value.contains(':') == (words.size() == 8);
  for (int i = 0; inside && i < words.size(); i++) {
    inside = ends[0][i] <= words[i] && words[i] <= ends[1][i];
  }
  if (inside) { return 1; }
}
"""
EACH_CELL = "for (def cell : cells(params._source, params.field + '.'))"
ALL_VALUES = """
List all = [];
for (def some : states) { if (some != null) { all.addAll(some); } }
Collections.sort(all);
"""
_MEDIAN = """
int half = all.size() / 2;
def value = all.isEmpty() ? null : (all[half] / 2.0 + all[all.size() - 1 - half] / 2.0);
"""
#: The statements that make a group's sorted values, `all`, a measure's `value`.
FIGURES = {
    "median": _MEDIAN,
    "span": "def value = all.isEmpty() ? null : Math.rint((all[-1] - all[0]) * 1e6) / 1e6;",
    "gap": """
List steps = [];
for (int i = 1; i < all.size(); i++) { steps.add(Math.rint((all[i] - all[i - 1]) * 1e6) / 1e6); }
Collections.sort(steps); all = steps;
"""
    + _MEDIAN,
    "top": """
Map counts = [:]; def value = null; int most = 0;
for (def one : all) {
  int count = counts.getOrDefault(one, 0) + 1; counts.put(one, count);
  if (count > most || (count == most && one.toString().compareTo(value.toString()) < 0)) {
    value = one; most = count;
  }
}
""",
}
