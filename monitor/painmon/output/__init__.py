"""Writing any file safely, and the page that every report is built on."""
