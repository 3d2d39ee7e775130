trap '' TERM
echo "$RPATRIG_TRIGGER" >> ran
echo "Übertragung läuft…"
echo "$RPATRIG_JOB_ID $$" >> started
until [ -e "go-$RPATRIG_JOB_ID" ]; do sleep 0.02; done
echo '{"rows": 12, "city": "Zürich"}' > "$RPATRIG_OUTPUT"
echo "gave up at row 12"
exit 7
