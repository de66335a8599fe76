#!/bin/sh
# A line from JSON, then a model from a file.
set -e
URL=${FITLINE_URL:-http://127.0.0.1:8000}

curl -sS --fail-with-body "$URL/fit" -d '{"x": [1, 2, 3, 4], "y": [2.1, 3.9, 6.2, 7.8]}'
echo
curl -sS --fail-with-body "$URL/fit/table?target=extension_mm" --data-binary "@$(dirname "$0")/springs.csv"
echo
