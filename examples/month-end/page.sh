#!/bin/sh
# Stands in for a call to a pager.
echo "The extract for ${RPATRIG_SCHEDULED_FOR:-a start by hand} has failed for good"
