/* Written by tools/unicode_tables.py from tokenizers 0.22.2. */
"158e54ae6ccb9b183eff84de713e769be9fa0cb4ddd5e7c50095125da32fe5bf"
