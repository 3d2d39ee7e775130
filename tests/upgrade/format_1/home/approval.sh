echo "$RPATRIG_TRIGGER" >> ran
if [ "$RPATRIG_RESUMED" ]; then echo "went on with $(cat "$RPATRIG_OUTPUT")"; exit; fi
echo "asked for an approval"
echo '{"ticket": 7}' > "$RPATRIG_OUTPUT"
rpatrig job suspend "$@"
