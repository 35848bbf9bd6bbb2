-- The figures of `top` by label and bucket.
SELECT r.label, f.figure, f.bucket, total(f.value)
FROM live_figures AS f CROSS JOIN report_lines AS r ON f.owner_key = r.owner_key
GROUP BY r.label, f.figure, f.bucket;
