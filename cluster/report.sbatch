#!/usr/bin/env bash
# Joins the shards' records in one report; see submit. Arguments: the program and the output folder.
#SBATCH --job-name=ctpipe-report
#SBATCH --output=ctpipe-%j-report.log
#SBATCH --mem=2G
#SBATCH --time=0:30:00
exec "$1" report -- "$2"
