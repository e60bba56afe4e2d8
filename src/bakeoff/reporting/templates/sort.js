for (const table of document.querySelectorAll("table.sortable")) {
  const heads = [...table.tHead.rows[0].cells];
  heads.forEach((head, column) => {
    head.querySelector("button").addEventListener("click", () => {
      const sign = head.ariaSort === "ascending" ? -1 : 1;
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = sign > 0 ? "ascending" : "descending";
      const rows = [...table.tBodies[0].rows].sort((a, b) => {
        const [x, y] = [a, b].map((row) => row.cells[column].dataset.key);
        if (column === 1) return sign * x.localeCompare(y);
        // What is unknown goes last either way.
        return isNaN(x) - isNaN(y) || sign * (x - y);
      });
      table.tBodies[0].append(...rows);
    });
  });
}
