echo "pay $RPATRIG_ITEM_REFERENCE" >> ran
case "$RPATRIG_DATA_FATE" in
    business) echo "Lieferant unbekannt: Müller & Söhne"; exit 65 ;;
    application) echo "the bank's site is down"; exit 1 ;;
esac
echo '{"receipt": "Quittung №1"}' > "$RPATRIG_OUTPUT"
