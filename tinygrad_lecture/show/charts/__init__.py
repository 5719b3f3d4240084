"""Every plot with axes is a `Chart`. It is drawn by `as_figure` in Matplotlib, or by `as_html`."""
