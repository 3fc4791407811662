"""Incidents: alerts that belong together, as a function of the alerts and the streams' names. No I/O."""

from monitor.incidents.book import Book
from monitor.incidents.changes import Changes, Cursor
from monitor.incidents.listing import IncidentFilter, Incidents
from monitor.incidents.mutes import Mute, Selector

__all__ = ["Book", "Changes", "Cursor", "IncidentFilter", "Incidents", "Mute", "Selector"]
