/** Runs thaw's models on Spark's DataFrames. Start at {@link io.thaw.spark.ThawTransformer}. */
package io.thaw.spark;
